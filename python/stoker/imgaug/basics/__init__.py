"""What every part of the drop-in needs: types, checks of arguments, and deprecation."""
