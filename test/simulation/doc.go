// Package simulation tests what users see of Tenon as a whole: in named scenarios, and in clusters
// that are generated from seeds. Package sim runs them, and package observer judges the generated ones.
package simulation
