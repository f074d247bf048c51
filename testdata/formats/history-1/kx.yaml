apiVersion: kx/v1
kind: Project
name: shop
vars: {release: two}
sources:
  - name: shop
    helm:
      chart: ./chart
      values: {release: "${release}"}
