# kubectl apply -k deploy. It is here because kustomize reads nothing above its own folder, and needs haproxy.cfg.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - kubernetes/deployment.yaml
  - kubernetes/service.yaml
  - kubernetes/disruption-budget.yaml
  - kubernetes/autoscaler.yaml
configMapGenerator:
  - name: trackd-haproxy
    files: [haproxy.cfg]
images:
  - name: trackd
    newName: registry.example.org/trackd
    newTag: cuda
