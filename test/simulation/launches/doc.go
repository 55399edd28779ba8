// Package launches tests, on virtual time, what Tenon does when real nodes are not what it planned.
package launches
