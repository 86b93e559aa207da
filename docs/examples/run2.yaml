---
header:
  profile-version: 1
  binary-name:     app
  binary-build-id: '<unknown>'
  profile-flags:   [ lbr ]
  profile-origin:  branch profile reader
  profile-events:  ''
  dfs-order:       false
  hash-func:       xxh3
functions:
  - name:            main
    fid:             1
    hash:            0x5C1D2E0B7A4F9036
    exec:            1
    nblocks:         1
    blocks:
      - bid:             0
        insns:           12
        hash:            0x7B3A91C40000
        calls:           [ { off: 0x1E, fid: 2, cnt: 20 } ]
  - name:            parse
    fid:             2
    hash:            0xE2B07F1938D4C65A
    exec:            20
    nblocks:         0
...
