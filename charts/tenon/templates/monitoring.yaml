apiVersion: v1
kind: Service
metadata:
  {{- include "tenon.metadata" (list . dict) | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "tenon.selector" . | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.port }}
      targetPort: http
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "tenon.metadata" (list . .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "tenon.selector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "tenon.metadata" (list . .Values.prometheusRule.labels) | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "tenon.metadata" (list . .Values.dashboard.labels) | nindent 2 }}
data:
  tenon.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
