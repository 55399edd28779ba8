// Package incidents tests what tenon status, tenon explain and tenon pause --now tell and do when things go wrong.
package incidents
