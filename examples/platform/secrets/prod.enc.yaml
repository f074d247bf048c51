password: ENC[AES256_GCM,data:iyw/gxzW6Ya3DUJ/VYx239pCQA9M,iv:MNWarsrAwGlC9jPI4BoZs6FE+vf1Mo8nAQ6GMsBAKzg=,tag:inLZW9Lns+P7doS6RwOzVQ==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSA1OUJuakdaRE1HMXAwQzRo
            Ym8yaXRhb2pKZ1dEbTVCb01RaFlYaTFmbkc4CjdIVEIyMWxXb3VoMURjNVYwcHFS
            VmVyS1psV2ZPQkxuUDVZUkVDSFU0QWsKLS0tIEJXOUVGKzgwZE0wd2x3QUd5elJj
            YjZodjR4a2Y5UWZxOVU4Z3pqTUVmY2MKTtpH35HUbpp4PBvZFalUunvDHdylY5iM
            VIe+jvc8E+Zofj9oBk/0vwpu6fOnkgXrMjrwTv1OhD0HzEAoEzGQ4w==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1m5f4tjla00y0lvn5hu280nd7yt9hvgmukn3sk8nh2u9p7s4mxajsgm42cc
    lastmodified: "2026-12-27T13:49:15Z"
    mac: ENC[AES256_GCM,data:p3KPdUycQLhJcZATXp6etn32pJNYXPY56tzTTqPbuLQ6A5VspNsim9O/6L2OwFaEm2ijYOlqBDgB8kMmy5xs7UlCcSWcjxlyUr23uLGZqQTdji5XtRfxt6bYQr6MNUabeRFxWRtwpvB2LIkY/VGFqLhkPAoc8hQMn97t89H3UHc=,iv:nRamw2N/ok+T/yOvRnyQK74lKLehgFQRqRj84bZa/V0=,tag:XjjWpsnJ7gRPP2M+gWwSIw==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
