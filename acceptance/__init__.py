"""Tries the real slipway on any Proxmox. docs/acceptance.md is its manual."""
