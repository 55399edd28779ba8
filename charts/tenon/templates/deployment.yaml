apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tenon.metadata" (list . dict) | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  revisionHistoryLimit: 5
  strategy:
    # A surge pod would need one more zone than there are replicas.
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "tenon.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "tenon.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ .Values.serviceAccount.name | quote }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      dnsPolicy: {{ .Values.dnsPolicy }}
      hostNetwork: {{ .Values.hostNetwork }}
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      tolerations: {{ toJson .Values.tolerations }}
      nodeSelector: {{ merge (dict "kubernetes.io/os" "linux") .Values.nodeSelector | toJson }}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              # NotIn also admits nodes without these labels, such as Fargate's.
              - matchExpressions:
                  - {key: karpenter.sh/capacity-type, operator: NotIn, values: [spot]}
                  - {key: eks.amazonaws.com/capacityType, operator: NotIn, values: [SPOT]}
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: {{ .Values.spreadAcross | quote }}
              labelSelector:
                matchLabels:
                  {{- include "tenon.selector" . | nindent 18 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: controller
          image: {{ include "tenon.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - controller
            - --listen=:{{ .Values.port }}
            - --log-level={{ .Values.logLevel }}
            {{- if .Values.pprof }}
            - --pprof-listen=127.0.0.1:6060
            {{- end }}
            {{- with .Values.clusterName }}
            - {{ print "--cluster-name=" . | quote }}
            {{- end }}
            {{- with .Values.region }}
            - {{ print "--region=" . | quote }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - name: http
              containerPort: {{ .Values.port }}
          livenessProbe:
            # A restart cures a reconciler that hangs, and seldom one that fails.
            httpGet: {path: "/healthz?exclude=failing", port: http}
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 10
          resources: {{ toJson .Values.resources }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "tenon.metadata" (list . dict) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "tenon.selector" . | nindent 6 }}
