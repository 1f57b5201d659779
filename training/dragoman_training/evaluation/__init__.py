"""How good a translation is: metrics, significance and the direction grid."""
