slipway_test(docs cli)
add_dependencies(docs_test slipway slipway-lab)
