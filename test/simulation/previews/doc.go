// Package previews compares the preview of a change with what the controller then does, in the simulation.
package previews
