"""The experiments of Bardera et al. 2009 and Rigau et al. 2004: python -m Testing.reproductions NAME"""
