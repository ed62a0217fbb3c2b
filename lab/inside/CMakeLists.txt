slipway_library(lab_inside PUBLIC lab_charts lab_git lab_pods)
