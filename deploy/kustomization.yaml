# kubectl apply -k deploy
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - kubernetes/deployment.yaml
  - kubernetes/service.yaml
  - kubernetes/disruption-budget.yaml
  - kubernetes/autoscaler.yaml
images:
  - name: trackd
    newName: registry.example.org/trackd
    newTag: cuda
