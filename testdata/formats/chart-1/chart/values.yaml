users: [admin, reader]
tag: "1"
