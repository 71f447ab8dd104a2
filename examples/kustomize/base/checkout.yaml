apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: checkout
spec:
  template:
    spec:
      containers:
      - name: app
        image: registry.example/checkout
        ports:
        - containerPort: 8080
