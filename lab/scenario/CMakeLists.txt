slipway_library(lab_scenario PUBLIC lab_doppler lab_site lab_unifi PRIVATE lab_charts)
