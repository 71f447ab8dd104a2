resources: [checkout.yaml]
