// Package move decides when the pods of a leaving node may go, when their move is done, and what
// to do about one that fails. It is pure, and the same for every voluntary reason.
//
// Take a Deployment of 8 replicas, whose default strategy lets 2 be unavailable. One of them has
// been crashing for days, and a leaving node runs 3 of the others.
//
//  1. Permit lets 2 of the 3 go. The crashing pod was not Tenon's doing, and does not count.
//  2. Record notes on the node's claim that the Deployment had 7 Ready pods. It is stored before any eviction.
//  3. As each successor turns Ready, Permit lets another pod go.
//  4. Awaited keeps the node until 7 pods are Ready again.
//
// If a successor fails instead, Review writes a FailedMove for the pool on whose node it landed.
// CalledOff then has the old node reopened, and Repair has the failed pods replaced away from such nodes.
package move
