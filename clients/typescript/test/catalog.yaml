free:
  projects: 1
plans:
  pro:
    match: [prod_Pro]
    features: {export: true, projects: 50}
  team:
    match: [prod_Team]
    features: {seats: quantity}
  pack:
    match: [pack_once]
    features: {tokens: {credits: 500}}
