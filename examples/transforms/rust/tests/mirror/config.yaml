registry: mirror.example.com
