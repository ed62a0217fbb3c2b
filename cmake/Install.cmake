# `cmake --install`, and a .deb from `cpack`.

include(GNUInstallDirs)

# The program describes itself, so the man page and the completions cannot fall behind it.
set(described ${PROJECT_BINARY_DIR}/described)
file(MAKE_DIRECTORY ${described})
function(slipway_install_output file destination)
  list(JOIN ARGN " " words)
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:slipway>\" ${words}
                                OUTPUT_FILE \"${described}/${file}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${described}/${file} DESTINATION ${destination})
endfunction()

install(TARGETS slipway slipway-lab)
slipway_install_output(slipway.1 ${CMAKE_INSTALL_MANDIR}/man1 __manual man)
slipway_install_output(slipway ${CMAKE_INSTALL_DATADIR}/bash-completion/completions completion bash)
slipway_install_output(slipway.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d completion fish)
slipway_install_output(fleet.schema.json ${CMAKE_INSTALL_DATADIR}/slipway schema)
# zsh looks in vendor-completions under /usr, as Debian builds it, and in site-functions elsewhere.
slipway_install_output(_slipway ${CMAKE_INSTALL_DATADIR}/zsh/site-functions completion zsh)
install(FILES ${described}/_slipway DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The slipway authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Kubernetes clusters on Proxmox VE from one file")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "slipway makes the clusters that a fleet.yaml describes, and keeps them so.
slipway-lab simulates a Proxmox site on one machine, to rehearse a change.")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS ca-certificates)
# git is for GitOps and the lab, and iproute2 for the lab. Debian 12 has no helm.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "git, iproute2")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS helm)
include(CPack)
