# The nodes keep nothing on disk, so they need no stable names or volumes.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: budgetd
spec:
  replicas: 3
  selector:
    matchLabels: {app.kubernetes.io/name: budgetd}
  # A new node has time to load its copy of the state before an old one hands over.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  minReadySeconds: 15
  template:
    metadata:
      labels: {app.kubernetes.io/name: budgetd}
    spec:
      automountServiceAccountToken: false
      # They would add variables named BUDGETD_*, which is how flags are given.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          labelSelector:
            matchLabels: {app.kubernetes.io/name: budgetd}
          matchLabelKeys: [pod-template-hash]
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: budgetd}
          matchLabelKeys: [pod-template-hash]
      containers:
        - name: budgetd
          image: tokenbudget
          env:
            - name: BUDGETD_ADVERTISE
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: BUDGETD_ETCD
              value: https://etcd-0.etcd:2379,https://etcd-1.etcd:2379,https://etcd-2.etcd:2379
            - {name: BUDGETD_ETCD_CA, value: /run/etcd-tls/ca.crt}
            - {name: BUDGETD_ETCD_CERT, value: /run/etcd-tls/tls.crt}
            - {name: BUDGETD_ETCD_KEY, value: /run/etcd-tls/tls.key}
            - {name: BUDGETD_CONFIG, value: /etc/tokenbudget/policies.yaml}
            - {name: BUDGETD_TOKEN_FILE, value: /run/tokens/token}
            - {name: BUDGETD_ADMIN_TOKEN_FILE, value: /run/tokens/admin-token}
            - {name: BUDGETD_HTTP_LISTEN, value: "0.0.0.0:8081"}
            - {name: BUDGETD_LOG_FORMAT, value: json}
            # A stopping node goes on forwarding until the Service has dropped it.
            - {name: BUDGETD_SHUTDOWN_DELAY, value: 10s}
            # For `kubectl exec ... budgetctl`.
            - {name: BUDGETCTL_TOKEN_FILE, value: /run/tokens/token}
            - {name: BUDGETCTL_ADMIN_TOKEN_FILE, value: /run/tokens/admin-token}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: gateway, containerPort: 50052}
            - {name: http, containerPort: 8081}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          # Not /readyz: a restart is no cure for an outage of etcd.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            failureThreshold: 2
          # --max-memory follows the limit. A CPU limit would stall every call while it throttles.
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          # Whole folders, since Kubernetes does not update a subPath.
          volumeMounts:
            - {name: policies, mountPath: /etc/tokenbudget, readOnly: true}
            - {name: tokens, mountPath: /run/tokens, readOnly: true}
            - {name: etcd-tls, mountPath: /run/etcd-tls, readOnly: true}
      volumes:
        - {name: policies, configMap: {name: budgetd-policies}}
        - {name: tokens, secret: {secretName: budgetd-tokens, defaultMode: 0440}}
        - {name: etcd-tls, secret: {secretName: budgetd-etcd-tls, defaultMode: 0440}}
---
apiVersion: v1
kind: Service
metadata:
  name: budgetd
  labels: {app.kubernetes.io/name: budgetd}
spec:
  selector: {app.kubernetes.io/name: budgetd}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
    - {name: gateway, port: 50052, targetPort: gateway}
    - {name: http, port: 8081, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: budgetd
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: budgetd}
---
# Admits the other nodes, and the namespaces labelled tokenbudget-client=true.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: budgetd
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: budgetd}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: budgetd}
        - namespaceSelector:
            matchLabels: {tokenbudget-client: "true"}
      ports: [{port: 50051}, {port: 50052}, {port: 8081}]
