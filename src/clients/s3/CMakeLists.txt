slipway_library(clients_s3 PUBLIC base PRIVATE pugixml::pugixml)
