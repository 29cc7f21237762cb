// Package schema holds the published JSON Schemas.
package schema

import _ "embed"

// Target is the JSON Schema of a target file.
//
//go:embed target.schema.json
var Target string
