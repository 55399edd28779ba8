{{/* The controller recognises its own pods by this name, so it cannot be overridden. */}}
{{- define "tenon.selector" -}}
app.kubernetes.io/name: tenon
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "tenon.labels" -}}
{{ include "tenon.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes a list: the chart's context, and labels to add. */}}
{{- define "tenon.metadata" -}}
{{- $chart := first . -}}
name: tenon
namespace: {{ $chart.Release.Namespace | quote }}
labels:
  {{- merge (include "tenon.labels" $chart | fromYaml) (last .) | toYaml | nindent 2 }}
{{- end }}

{{- define "tenon.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end -}}
{{- end }}

{{- define "tenon.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: {{ .Values.serviceAccount.name | quote }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
