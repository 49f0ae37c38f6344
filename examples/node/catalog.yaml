# What Quill sells. The matches are lookup keys of Stripe prices.
free:
  tokens: {credits: 20, every: month}
plans:
  pro:
    match: [pro_monthly, pro_yearly]
    features: {library: true, tokens: {credits: 1000, every: month}}
  pack:
    match: [pack_once]
    features: {tokens: {credits: 500, expires: 365d}}
