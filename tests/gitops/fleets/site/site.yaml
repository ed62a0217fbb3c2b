apiVersion: v1
kind: Namespace
metadata: {name: site, labels: {team: web}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: pages}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: site}
spec:
  selector: {matchLabels: {app: site}}
  template:
    metadata: {labels: {app: site}}
    spec:
      containers: [{name: site, image: example/site}]
---
apiVersion: v1
kind: Service
metadata: {name: site}
spec:
  selector: {app: site}
  ports: [{port: 8080}]
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {name: site}
spec:
  selector: {matchLabels: {app: site}}
