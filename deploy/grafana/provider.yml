apiVersion: 1
providers:
  - name: Assay
    type: file
    options:
      path: /etc/grafana/dashboards
