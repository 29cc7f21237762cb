module memplan

go 1.26.0

require (
	github.com/agnivade/levenshtein v1.2.2
	go.yaml.in/yaml/v3 v3.0.6
	golang.org/x/text v0.45.0
)
