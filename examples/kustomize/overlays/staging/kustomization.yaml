namespace: shop
resources: [../../base]
images:
- name: registry.example/checkout
  newTag: v40
