interactions:
- request:
    body: '{"max_tokens": 2048, "messages": [{"role": "user", "content": "Row 0?"}],
      "model": "claude-opus-5-6", "stream": false}'
    headers:
      accept:
      - application/json
      accept-encoding:
      - gzip, deflate, br
      anthropic-version:
      - '2023-06-01'
      content-length:
      - '118'
      content-type:
      - application/json
    method: POST
    uri: https://gateway.example/v1/messages
  response:
    content: '{"id": "msg_1", "type": "message", "role": "assistant", "model": "claude-opus-5-6",
      "content": [{"type": "text", "text": "Frost by dawn \u2744 (1)."}], "stop_reason":
      "end_turn", "stop_sequence": null, "usage": {"input_tokens": 10, "cache_creation_input_tokens":
      300, "cache_read_input_tokens": 0, "cache_creation": {"ephemeral_5m_input_tokens":
      100, "ephemeral_1h_input_tokens": 200}, "output_tokens": 21}}'
    headers:
      Date:
      - Thu, 31 Dec 2026 16:02:05 GMT
      content-encoding:
      - gzip
      content-length:
      - '237'
      content-type:
      - application/json
    http_version: HTTP/1.0
    status_code: 200
version: 1
