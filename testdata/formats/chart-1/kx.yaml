apiVersion: kx/v1
kind: Project
name: shop
namespace: fixture
sources: [{name: db, helm: {chart: ./chart}}]
