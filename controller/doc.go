// Package controller is Tenon's controller as a library. It keeps no global
// state, so a process may start, stop and run several, for one cluster or many.
package controller
