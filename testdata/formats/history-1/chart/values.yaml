release: ""
