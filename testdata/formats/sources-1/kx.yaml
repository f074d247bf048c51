apiVersion: kx/v1
kind: Project
name: two-charts
namespace: two-charts
vars: {db: one, web: two}
sources:
  - {name: db, helm: {chart: ./chart, values: {release: "${db}"}}}
  - {name: web, helm: {chart: ./chart, values: {release: "${web}"}}}
