# Assay with Prometheus and Grafana. Put the variables below in deploy/.env, then:
#   docker compose -f deploy/compose.yaml up --detach
name: assay

services:
  assay:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      ASSAY_LISTEN: 0.0.0.0:3333
      ASSAY_ALGORITHM: ${ASSAY_ALGORITHM:?such as sha256d}
      ASSAY_UPSTREAM: ${ASSAY_UPSTREAM:?stratum+tcp://HOST:PORT, or several with commas between}
      ASSAY_USER: ${ASSAY_USER:?your account at the pool}
      ASSAY_PASSWORD: ${ASSAY_PASSWORD:-}
      # Without it Assay makes one, in /var/lib/assay/http-token.
      ASSAY_HTTP_TOKEN: ${ASSAY_HTTP_TOKEN:-}
      ASSAY_HTTP_READ_TOKEN: ${ASSAY_HTTP_READ_TOKEN:?any long secret, with which Prometheus reads}
    ports:
      - "3333:3333"
      - "127.0.0.1:3380:3380"
    volumes:
      - assay:/var/lib/assay
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ulimits:
      nofile: 262144
    stop_grace_period: 30s
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    ports:
      - "127.0.0.1:9090:9090"
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    secrets: [assay-read-token]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?the password of the user admin}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/assay.json
    ports:
      - "127.0.0.1:3000:3000"
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/assay.yml:ro
      - ./grafana/provider.yml:/etc/grafana/provisioning/dashboards/assay.yml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/assay.json:ro
      - grafana:/var/lib/grafana
    restart: unless-stopped

secrets:
  assay-read-token:
    environment: ASSAY_HTTP_READ_TOKEN

volumes:
  assay:
  prometheus:
  grafana:
