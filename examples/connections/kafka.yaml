# One instance for each message of a Kafka topic. Put in your own brokers and login, and opt the namespace in
# (the chart's connectionNamespaces, or `tidewheel operator --connections-in NAMESPACE`).
apiVersion: v1
kind: Secret
metadata:
  name: events
type: tidewheel.dev/connection
stringData:
  bootstrapServers: kafka-0.example.com:9093,kafka-1.example.com:9093
  securityProtocol: SASL_SSL
  saslMechanism: SCRAM-SHA-512
  username: change-me
  password: change-me
  # ca.crt: the brokers' authority in PEM, unless the system trusts it
  # verifyHostname: "false", with ca.crt, if their certificates are for another name
  # tls.crt and tls.key: a client certificate in PEM, if they ask for one
---
# For a message such as {"order": "A-1001"}.
apiVersion: tidewheel.dev/v1alpha1
kind: Job
metadata:
  name: ship-order
spec:
  trigger:
    kafka: {connection: events, topic: orders}
  concurrency: 4
  parameters:
    ORDER: "{{ event.json.order }}"
  container:
    image: busybox:1.37
    command: [sh, -c, 'echo "shipping $ORDER"']
