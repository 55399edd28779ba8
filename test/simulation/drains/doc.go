// Package drains tests the timeouts of departures on virtual time, at their true lengths.
package drains
