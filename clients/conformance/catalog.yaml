free:
  projects: 1
plans:
  pro:
    match: [prod_Pro]
    features: {export: true, projects: 50}
  max:
    match: [prod_Max]
    features: {projects: true}
  pack:
    match: [pack_once]
    features: {tokens: {credits: 1000}}
  endless:
    match: [prod_Endless]
    features: {tokens: {credits: unlimited}}
