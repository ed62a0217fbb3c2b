base: &base {a: 1, b: [0x1f, 0o17, 0755, -2.5e3, .inf, .nan, ~, true, "on"]}
merged:
  <<: *base
  text: |
    one
      two
  folded: >-
    three
    four
  "quoted key": 'it''s'
  tagged: !!str 12
  escapes: "\t\u2028\x85é"
---
- - []
  - {}
- ? key
  : !!int "3"
