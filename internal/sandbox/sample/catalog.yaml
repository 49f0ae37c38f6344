# The catalogue that goes with the stand-in's prices.
free:
  projects: 1
plans:
  basic:
    match: [prod_Basic]
    features: {projects: 10}
  pro:
    match: [prod_Pro]
    features: {export: true, projects: 50}
  seats:
    match: [prod_Seat]
    features: {seats: quantity}
  pass:
    match: [price_Pass30]
    duration: 30d
    features: {export: true}
  lifetime:
    match: [price_Lifetime]
    features: {export: true, projects: 20}
