# Three nodes on a three-member etcd. See docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tokenbudget

resources:
  - namespace.yaml
  - budgetd.yaml
  - etcd.yaml # Leave it out to use an etcd of your own.

# Put the names that you pushed the images under here.
images:
  - {name: tokenbudget, newName: tokenbudget, newTag: latest}
  - {name: tokenbudget-etcd, newName: tokenbudget-etcd, newTag: latest}

configMapGenerator:
  - name: budgetd-policies
    files: [policies.yaml]
    # Under a fixed name, a change is reloaded and restarts nothing.
    options: {disableNameSuffixHash: true}
