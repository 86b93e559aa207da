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
        calls:           [ { off: 0x1E, fid: 2, cnt: 7 } ]
  - name:            parse
    fid:             2
    hash:            0x41F6A0C3D95B2E78
    exec:            7
    nblocks:         0
...
