interactions:
- request:
    body: '{"max_tokens":2048,"messages":[{"role":"user","content":"Row 0?"}],"model":"claude-opus-5-6","stream":false}'
    headers:
      accept:
      - application/json
      accept-encoding:
      - gzip, deflate, br, zstd
      anthropic-version:
      - '2026-10-21'
      authorization:
      - Bearer dummy
      content-length:
      - '108'
      content-type:
      - application/json
    method: POST
    uri: https://gateway.example/v1/messages
  response:
    body:
      string: !!binary |
        H4sIAAB8NmsC/2WO0UrEMBBFfyXkScFKs+4q9AP8CV1CTIZtMZ3EzAR3Kf13k4Audp9Czj1zZxY5
        OTkIOdNJK/kgJF8iNABE5gQVpeAbMkQTsUGucA4OfKXWm+ygCzFTd+iea2YDMhRtEG/LXyHDuQ22
        t/xfUyAWHxfhzDeK97x72e/Fnbp/lOuxaMQh6gSGAlYb0GnOCeVvRPCVAW2txux9wbndO4hFThgz
        aw6fgFSA6utNxo6gbWnkKaDeKE/91SmK2+a3DW0RxBFmSMbrw6xvttahq6HGrbHr+7UoIfN/rNb1
        B/dng6CXAQAA
    headers:
      content-encoding:
      - gzip
      content-length:
      - '237'
      content-type:
      - application/json
      date:
      - Thu, 31 Dec 2026 16:00:00 GMT
    http_version: HTTP/1.0
    status:
      code: 200
      message: OK
- request:
    body: '{"max_tokens":2048,"messages":[{"role":"user","content":"Row 1?"}],"model":"claude-opus-5-6","stream":true}'
    headers:
      accept:
      - application/json
      accept-encoding:
      - gzip, deflate, br, zstd
      anthropic-version:
      - '2026-10-21'
      authorization:
      - Bearer dummy
      content-length:
      - '107'
      content-type:
      - application/json
    method: POST
    uri: https://gateway.example/v1/messages
  response:
    body:
      string: !!binary |
        eJzdkk1OwzAQhfc5heUVSC1yQwtSD8AlAFluPGqjunaIx9AK5e6ME0oaN1H3rKK8982PZwY+weKa
        HcB7tQXpUdWYaYVqzb45nirga8YHLp/9CTxCpW4Rv5V5tJKYKNXOtJLyvqQUtkvhNJioFkYFDXNX
        BT9fzZ+iVziL1Ba5r+/069FVsgblnSXJBmPOooePALaAXg59X7YKKNHtwXoSchETq2IHsqBcWDor
        E+RR9AwhOvUXQlwnaWtBtYMD1MrI1WEkioJ6YrFLiVyIhhAXcCjnTdNkGXQb+p2J3BhX7Cf2NMLE
        cZZWw5F8MUsQfhmMcGzp9kv/fLI4LQ7VjeItkxbvxLRoz55Lv9TOI9ucmFZflr2F/Hm5ZHf5/cN0
        T/Ecbs7DVYOO+lznAx9/2cDlg3cMT5OD1RJDbfnEgTb/70KvZji6iUuTU8wPNe+BpA==
    headers:
      content-encoding:
      - deflate
      content-length:
      - '334'
      content-type:
      - text/event-stream
      date:
      - Thu, 31 Dec 2026 16:00:00 GMT
    http_version: HTTP/1.0
    status:
      code: 200
      message: OK
- request:
    body: '{"max_tokens":2048,"messages":[{"role":"user","content":"Row 2?"}],"model":"claude-opus-5-6","stream":false}'
    headers:
      accept:
      - application/json
      accept-encoding:
      - gzip, deflate, br, zstd
      anthropic-version:
      - '2026-10-21'
      authorization:
      - Bearer dummy
      content-length:
      - '108'
      content-type:
      - application/json
    method: POST
    uri: https://gateway.example/v1/messages
  response:
    body:
      string: !!binary |
        G5kBAKwK7DbHbwiZZHo1Z1J5rf+cq1YAAudY6gtJMCZDOhwejpfbUt19wyxUSrGJo5o6NijtUpbW
        J1luuhqEBqYvPLl7TePA6N6tgrYkaAsDC6wtS7MQE/5EX7dFCMl8hyct3yUBwLhrnAFABU6fBdw2
        D5FNoOPQFx/oKWQwL+ceFMFx315QqzZlPMYd+aTc2Q/EHoncE6ovrWQHHtiPecEkU9HlJDDlGcJh
        lwS6iwUQLK7y8/aEt2TYgUwZ+oEZr84ep00qshVm0kUjnferi5Gj3OiAi7EyJWfKOiSmt90v83mE
        mj8=
    headers:
      content-encoding:
      - br
      content-length:
      - '230'
      content-type:
      - application/json
      date:
      - Thu, 31 Dec 2026 16:00:00 GMT
    http_version: HTTP/1.0
    status:
      code: 200
      message: OK
- request:
    body: '{"max_tokens":2048,"messages":[{"role":"user","content":"Row 3?"}],"model":"claude-opus-5-6","stream":true}'
    headers:
      accept:
      - application/json
      accept-encoding:
      - gzip, deflate, br, zstd
      anthropic-version:
      - '2026-10-21'
      authorization:
      - Bearer dummy
      content-length:
      - '107'
      content-type:
      - application/json
    method: POST
    uri: https://gateway.example/v1/messages
  response:
    body:
      string: !!binary |
        KLUv/WB3Az0LAHYQMyBQi9ojI3hTFCSJn/UgXHIRwSyjcabeQArmRJ+janBrDScAKAAsAOspU2xX
        s74z7srancTwxaSSiSi3RT4bEOnrSt7pe1qGuu8D0fMubIjSeR396V/jt4r3Kawz9hhRcruuS63f
        E5WEA0T5vM+tCA6Kg7/Whw3MOFSzRUqSpmlO4l8nKs2yJBoIxEORmLp9bKPt0nXLQOJmXteptA2l
        KlFZTknSZOv3ZPc+Ld5sLRBwAPCcgsRDQGbQhZEFvrcz0Ge7MhFB9nNBlJBdAT4gMEKiqCo7RhDQ
        +A+OOgOz1AjUawFSW6OnSFgSoICFsAO6VEBuBB5voKIDJ4rErh04ERZ0oR2fZ29w4ECAM8AI5y+A
        RgPG0jwQbQf9/BSP4NU9KSw4JWDVtS7gQCldI5kDQVjawLQ3H/PFBSQC5A0MEzk3LJP+Gw0oFa5y
        8yD0UERNhmz48N/YFtw1cI0YjaiLEVprODAZ
    headers:
      content-encoding:
      - zstd
      content-length:
      - '369'
      content-type:
      - text/event-stream
      date:
      - Thu, 31 Dec 2026 16:00:00 GMT
    http_version: HTTP/1.0
    status:
      code: 200
      message: OK
- request:
    body: '{"requests":[{"custom_id":"north","params":{"model":"claude-opus-5-6","max_tokens":2048,"messages":[{"role":"user","content":"north"}]}},{"custom_id":"south","params":{"model":"claude-opus-5-6","max_tokens":2048,"messages":[{"role":"user","content":"south"}]}}]}'
    headers:
      accept:
      - application/json
      accept-encoding:
      - gzip, deflate, br, zstd
      anthropic-version:
      - '2026-10-21'
      authorization:
      - Bearer dummy
      content-length:
      - '262'
      content-type:
      - application/json
    method: POST
    uri: https://gateway.example/v1/messages/batches
  response:
    body:
      string: '{"id": "msgbatch_1", "type": "message_batch", "processing_status":
        "ended", "results_url": "https://gateway.example/v1/messages/batches/msgbatch_1/results"}'
    headers:
      content-length:
      - '155'
      content-type:
      - application/json
      date:
      - Thu, 31 Dec 2026 16:00:00 GMT
    http_version: HTTP/1.0
    status:
      code: 200
      message: OK
- request:
    body: ''
    headers:
      accept:
      - application/json
      accept-encoding:
      - gzip, deflate, br, zstd
      anthropic-version:
      - '2026-10-21'
      authorization:
      - Bearer dummy
    method: GET
    uri: https://gateway.example/v1/messages/batches/msgbatch_1
  response:
    body:
      string: '{"id": "msgbatch_1", "type": "message_batch", "processing_status":
        "ended", "results_url": "https://gateway.example/v1/messages/batches/msgbatch_1/results"}'
    headers:
      content-length:
      - '155'
      content-type:
      - application/json
      date:
      - Thu, 31 Dec 2026 16:00:00 GMT
    http_version: HTTP/1.0
    status:
      code: 200
      message: OK
- request:
    body: ''
    headers:
      accept:
      - application/binary
      accept-encoding:
      - gzip, deflate, br, zstd
      anthropic-version:
      - '2026-10-21'
      authorization:
      - Bearer dummy
    method: GET
    uri: https://gateway.example/v1/messages/batches/msgbatch_1/results
  response:
    body:
      string: !!binary |
        H4sIAAB8NmsC/82R0UrEMBBF3/2KkicFK9216YIf4E+ohJgM22I6qZ0JupT+u0mklK2Pi2JeQu49
        c5NwJ2ECse9VZ8VDIcgHbsVtIUag4DhKk+DTANkLxgBYsMnvgUgfIQPfoz0dVZOshV+QlOZdljRR
        R6yRc4S34JJqnA4WSj8EKmWZM4xHBkz3P60PYPjMg3mP58fRExevp8LqDyyew/5Q18V1c3Mn5peI
        xW8NagRNHhMNaBWHEcViEbwHQJOiMTgX5bB+CYfAiv0bIEWhqdKbtGlBmZjInUe1Qe6rlYmI3fqy
        qn6G5LtgaKGHUTsl++3ULg+txK7dEvuqmiMSezuXmzmuq+m8XvTjJfXKf1Cv/IV65eX11n9cr8z1
        fgGoOrJOvgMAAA==
    headers:
      content-encoding:
      - gzip
      content-length:
      - '295'
      content-type:
      - application/binary
      date:
      - Thu, 31 Dec 2026 16:00:00 GMT
    http_version: HTTP/1.0
    status:
      code: 200
      message: OK
version: 1
