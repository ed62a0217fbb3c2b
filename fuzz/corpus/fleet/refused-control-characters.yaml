version: 1
name: "a\x7fb\e[2J"
clusters: {"c\e": {hub: d}}
