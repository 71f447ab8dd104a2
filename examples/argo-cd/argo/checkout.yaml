apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: checkout
  namespace: argocd
spec:
  project: default
  destination: {name: prod, namespace: shop}
  source:
    repoURL: https://git.example/acme/deploy.git
    path: apps/checkout
    kustomize:
      images: [registry.example/checkout:v39]
