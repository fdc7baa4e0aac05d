<?php

Shop\spin();
