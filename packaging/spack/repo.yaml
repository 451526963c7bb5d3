repo:
  namespace: hproxy
