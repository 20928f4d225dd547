requests:
- body: !!binary |
    eyJtYXhfdG9rZW5zIjoyMDQ4LCJtZXNzYWdlcyI6W3sicm9sZSI6InVzZXIiLCJjb250ZW50Ijoi
    Um93IDA/In1dLCJtb2RlbCI6ImNsYXVkZS1vcHVzLTUtNiIsInN0cmVhbSI6ZmFsc2V9
  headers:
    accept:
    - '**REDACTED**'
    accept-encoding:
    - '**REDACTED**'
    anthropic-version:
    - '**REDACTED**'
    authorization:
    - '**REDACTED**'
    content-length:
    - '**REDACTED**'
    content-type:
    - '**REDACTED**'
  method: POST
  uri: https://gateway.example/v1/messages
- body: !!binary |
    eyJtYXhfdG9rZW5zIjoyMDQ4LCJtZXNzYWdlcyI6W3sicm9sZSI6InVzZXIiLCJjb250ZW50Ijoi
    Um93IDE/In1dLCJtb2RlbCI6ImNsYXVkZS1vcHVzLTUtNiIsInN0cmVhbSI6dHJ1ZX0=
  headers:
    accept:
    - '**REDACTED**'
    accept-encoding:
    - '**REDACTED**'
    anthropic-version:
    - '**REDACTED**'
    authorization:
    - '**REDACTED**'
    content-length:
    - '**REDACTED**'
    content-type:
    - '**REDACTED**'
  method: POST
  uri: https://gateway.example/v1/messages
responses:
- body:
    string: !!binary |
      H4sIAAR8NmsC/2WO0UrEMBBFfyXkScFKs+4q9AP8CV1CTIZtMZ3EzAR3Kf13k4Audp9Czj1zZxY5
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
    - Thu, 31 Dec 2026 16:00:04 GMT
  http_version: HTTP/1.0
  status:
    code: 200
    message: OK
- body:
    string: !!binary |
      G3YEAIzUYa0wV7uc08eo3KtBuhKcnzH0JU5KFCD+/596Yh88xgEJWt7NHm0xWNDul9+5jpe8VNWK
      Fq3qljGPCb7GsPFKo8BWXluAcJ/YW+8AWl7BA0QDrNEHYFHEbztkqJm5ftSs9rx2vEEFy6X8KaqD
      KU4kLqZBMiXLbp+Ft97nx2AYuUC+jUgStaMtqLmSTGsDAQFKZXQAT1MYeDFG/exC2IWuZOKZxQi1
      YyDM97VE5EmT9EGNZtPzkqF01Vxo3pVdHhhTql2fihAvWbwE6GcZX3XhPAgQjXJLYXULBiB5VMD+
      hXcYLAAXnxbg2AcGfmIH70z/Q989H0YabjQOlpZ+J802DHrT7i8g5Tku0jUXyRnPOQISu1tEbMFe
      OHkOIWljvBgOAZH+F1fmeQTVchV+GFyEAA==
  headers:
    content-encoding:
    - br
    content-length:
    - '310'
    content-type:
    - text/event-stream
    date:
    - Thu, 31 Dec 2026 16:00:04 GMT
  http_version: HTTP/1.0
  status:
    code: 200
    message: OK
