# A catalogue that uses every part of the format.
account_key: Team_ID
policy:
  past_due_grace: 10d
  canceled: keep_paid_time
free:
  projects: 1
plans:
  Pro:
    match: [prod_Pro, price_Legacy2024, pro_monthly]
    features: {Export: true, projects: 50, beta: false}
  seats:
    match:
      - prod_Seat
    features:
      seats: quantity
  pass:
    match: [price_Pass30]
    duration: 30d
    features: {Export: true, projects: 0}
  partner:
    features: {café: true}
  tip:
    match: [prod_Tip]
