# Whoever can call etcd can rewrite every budget, so it wants a certificate from clients and peers.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: etcd
spec:
  serviceName: etcd
  replicas: 3
  # No member is ready until two are running.
  podManagementPolicy: Parallel
  minReadySeconds: 15
  selector:
    matchLabels: {app.kubernetes.io/name: etcd}
  template:
    metadata:
      labels: {app.kubernetes.io/name: etcd}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10002
        runAsGroup: 10002
        fsGroup: 10002
        # Otherwise each mount would loosen the mode of the data folder, which etcd checks.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app.kubernetes.io/name: etcd}
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: etcd}
      containers:
        - name: etcd
          image: tokenbudget-etcd
          command:
            - etcd
            - --name=$(POD)
            - --data-dir=/var/lib/etcd/data
            - --listen-client-urls=https://0.0.0.0:2379
            - --listen-peer-urls=https://0.0.0.0:2380
            - --listen-metrics-urls=http://0.0.0.0:2381
            - --advertise-client-urls=https://$(POD).etcd:2379
            - --initial-advertise-peer-urls=https://$(POD).etcd:2380
            - --initial-cluster=etcd-0=https://etcd-0.etcd:2380,etcd-1=https://etcd-1.etcd:2380,etcd-2=https://etcd-2.etcd:2380
            - --client-cert-auth
            - --trusted-ca-file=/run/tls/ca.crt
            - --cert-file=/run/tls/tls.crt
            - --key-file=/run/tls/tls.key
            - --peer-client-cert-auth
            - --peer-cert-allowed-cn=etcd-tls
            - --peer-trusted-ca-file=/run/tls/ca.crt
            - --peer-cert-file=/run/tls/tls.crt
            - --peer-key-file=/run/tls/tls.key
            # etcd keeps this many entries in memory, and ours can be large.
            - --snapshot-count=10000
          env:
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            # For `kubectl exec ... etcdctl`.
            - {name: ETCDCTL_ENDPOINTS, value: "https://127.0.0.1:2379"}
            - {name: ETCDCTL_CACERT, value: /run/tls/ca.crt}
            - {name: ETCDCTL_CERT, value: /run/tls/tls.crt}
            - {name: ETCDCTL_KEY, value: /run/tls/tls.key}
          ports:
            - {name: client, containerPort: 2379}
            - {name: peer, containerPort: 2380}
            - {name: metrics, containerPort: 2381}
          readinessProbe:
            httpGet: {path: /health, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: data, mountPath: /var/lib/etcd}
            - {name: tls, mountPath: /run/tls, readOnly: true}
      volumes:
        - {name: tls, secret: {secretName: etcd-tls, defaultMode: 0440}}
  volumeClaimTemplates:
    # Every accepted call waits for this disk to sync: give it an SSD's storageClassName.
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 10Gi}}
---
apiVersion: v1
kind: Service
metadata:
  name: etcd
  labels: {app.kubernetes.io/name: etcd}
spec:
  clusterIP: None
  # Members must find each other before any is ready.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: etcd}
  ports:
    - {name: client, port: 2379, targetPort: client}
    - {name: peer, port: 2380, targetPort: peer}
    - {name: metrics, port: 2381, targetPort: metrics}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: etcd
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: etcd}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: etcd
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: etcd}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: etcd}
      ports: [{port: 2379}, {port: 2380}]
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: budgetd}
      ports: [{port: 2379}]
    - from:
        - namespaceSelector:
            matchLabels: {tokenbudget-client: "true"}
      ports: [{port: 2381}]
