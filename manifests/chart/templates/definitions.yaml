{{- /* They are templates, since Helm never upgrades what is in crds/. */ -}}
{{- range $path, $_ := .Files.Glob "definitions/*.yaml" }}
---
{{ $.Files.Get $path }}
{{- end }}
